# Posts `botsight compare` on each pull request and applies its gate. It needs no data, torch or GPU.
# Set the repository variable BOTSIGHT_SOURCE to where pip finds botsight, such as a git+https URL with a tag.
name: Model review

on: pull_request

permissions:
  contents: read

jobs:
  review:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    outputs:
      review: ${{ steps.compare.outputs.review }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - if: hashFiles('dvc.lock') != ''
        uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - if: hashFiles('dvc.lock') != ''
        name: Install botsight without its training packages
        env:
          SOURCE: ${{ vars.BOTSIGHT_SOURCE }}
        run: |
          pip install --no-deps "${SOURCE:?Set the repository variable BOTSIGHT_SOURCE}"
          pip install pydantic ruamel.yaml scipy
      - if: hashFiles('dvc.lock') != ''
        id: compare
        name: Compare with the base, and gate
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: |
          status=0
          botsight compare "$BASE" --gate > "$RUNNER_TEMP/review.md" || status=$?
          cat "$RUNNER_TEMP/review.md" >> "$GITHUB_STEP_SUMMARY"
          echo "review=$(base64 --wrap=0 "$RUNNER_TEMP/review.md")" >> "$GITHUB_OUTPUT"
          exit "$status"

  # A job of its own, so that nothing from the pull request runs with the right to write.
  comment:
    needs: review
    if: ${{ !cancelled() && needs.review.outputs.review != '' && !github.event.pull_request.head.repo.fork }}
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      pull-requests: write
    steps:
      - env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.pull_request.html_url }}
          REVIEW: ${{ needs.review.outputs.review }}
        run: base64 --decode <<< "$REVIEW" | gh pr comment "$PULL_REQUEST" --body-file - --edit-last --create-if-none
