# The usual way from raw files to a data set. The benchmark copies this into a workspace as dvc.yaml.
stages:
  convert:
    cmd: python steps.py convert
    deps: [data/raw]
    outs: [data/labels]
  resize:
    cmd: python steps.py resize
    deps: [data/raw]
    outs: [data/resized]
  dedupe:
    cmd: python steps.py dedupe
    deps: [data/resized]
    outs: [data/twins.json]
  split:
    cmd: python steps.py split
    deps: [data/labels, data/resized, data/twins.json]
    outs: [data/dataset]
