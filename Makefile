PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: demo test pins

demo: .venv/installed
	.venv/bin/botsight sample
	.venv/bin/botsight seal
	.venv/bin/dvc repro
	@echo
	@.venv/bin/botsight scores

test: .venv/installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/pytest

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "botsight needs Python 3.11 or newer")'
	test -x .venv/bin/pip || $(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@# opencv-python links to libGL even where nothing is shown.
	@.venv/bin/python -c 'import cv2' || { echo 'OpenCV needs libGL: apt-get install libgl1 libglib2.0-0'; exit 1; }
	touch $@

# Pin what is installed now. Torch chooses its own GPU libraries, which differ by platform.
pins:
	.venv/bin/pip list --format freeze | grep -viE '^(botsight|pip|setuptools|nvidia|cuda|triton)' > constraints.txt
