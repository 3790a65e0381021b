# Each stage reads its section of params.yaml, and a fingerprint of the library code that it runs.
# `persist` outputs are updated in place, so that DVC does not hash their unchanged files again.
stages:
  ingest:
    cmd: python stages/ingest.py
    deps:
      - stages/ingest.py
      - data/raw/phone
      - data/raw/robot
      - data/raw/failures
      - data/raw/test
      - data/test.seal
    params:
      - ingest
      - stages/fingerprints.yaml: [ingest]
    outs:
      - data/interim/ingest

  convert:
    cmd: python stages/convert.py
    deps:
      - stages/convert.py
      - data/interim/ingest
    params:
      - convert
      - stages/fingerprints.yaml: [convert]
    outs:
      - data/interim/convert

  adapt:
    cmd: python stages/adapt.py
    deps:
      - stages/adapt.py
      - data/interim/convert
    params:
      - adapt
      - stages/fingerprints.yaml: [adapt]
    outs:
      - data/interim/adapt: {persist: true}

  dedupe:
    cmd: python stages/dedupe.py
    deps:
      - stages/dedupe.py
      - data/interim/adapt
    params:
      - dedupe
      - stages/fingerprints.yaml: [dedupe]
    outs:
      - data/interim/dedupe

  validate:
    cmd: python stages/validate.py
    deps:
      - stages/validate.py
      - data/interim/ingest/strays.parquet
      - data/interim/adapt
      - data/interim/dedupe
    params:
      - validate
      - convert.classes
      - stages/fingerprints.yaml: [validate]
    outs:
      - data/interim/validate.json

  split:
    cmd: python stages/split.py
    deps:
      - stages/split.py
      - data/interim/adapt
      - data/interim/dedupe
      - data/interim/validate.json
    params:
      - split
      - convert.classes
      - stages/fingerprints.yaml: [split]
    outs:
      - data/splits.csv: {persist: true, cache: false}
      - data/dataset: {persist: true}
      - data/interim/split
      - data/interim/train
      - data/interim/valid
      - data/interim/test

  train:
    cmd: python stages/train.py
    deps:
      - stages/train.py
      - data/dataset/train
      - data/dataset/valid
      - data/dataset/data.yaml
    params:
      - train
      - stages/fingerprints.yaml: [train]
    outs:
      - models/best.pt
      - models/training.json
      - reports/training
    plots:
      - reports/plots/curves.csv: {cache: false, x: epoch}

  calibrate:
    cmd: python stages/calibrate.py
    deps:
      - stages/calibrate.py
      - models/best.pt
      - data/interim/valid
    params:
      - calibrate
      - stages/fingerprints.yaml: [calibrate]
    outs:
      - data/interim/valid_detections.parquet
      - reports/scores/valid.json: {cache: false}
    metrics:
      - reports/valid.json: {cache: false}
    plots:
      - reports/plots/precision_recall.csv: {cache: false, x: recall, y: precision, title: Precision and recall on valid}
      - reports/plots/confusion.json: {cache: false, template: stages/confusion.vega.json, x: predicted, y: actual}

  provenance:
    cmd: python stages/provenance.py
    deps:
      - stages/provenance.py
      - models/best.pt
      - models/training.json
      - reports/scores/valid.json
      - data/interim/adapt
      - data/interim/split
    params:
      - ingest
      - convert
      - adapt
      - dedupe
      - validate
      - split
      - train
      - calibrate
      - stages/fingerprints.yaml: [ingest, convert, adapt, dedupe, validate, split, train, calibrate, provenance]
    outs:
      - models/provenance.json: {cache: false}
      - models/frames.csv: {cache: false}

  evaluate:
    cmd: python stages/evaluate.py
    deps:
      - stages/evaluate.py
      - models/best.pt
      - models/training.json
      - reports/scores/valid.json
      - data/interim/test
      - data/test.seal
      - data/raw/test
    params:
      - calibrate.nms_iou
      - stages/fingerprints.yaml: [evaluate]
    outs:
      - data/interim/test_detections.parquet
      - reports/scores/test.json: {cache: false}
    metrics:
      - reports/metrics.json: {cache: false}

  export:
    cmd: python stages/export.py
    deps:
      - stages/export.py
      - models/best.pt
      - reports/scores/valid.json
      - data/interim/valid
      - data/interim/valid_detections.parquet
    params:
      - export
      - calibrate.nms_iou
      - stages/fingerprints.yaml: [export]
    outs:
      - models/best.onnx
      - models/formats
      - reports/export.json

  recheck:
    cmd: python stages/recheck.py
    deps:
      - stages/recheck.py
      - models/best.onnx
      - data/interim/train
      - data/interim/valid
    params:
      - stages/fingerprints.yaml: [recheck]
    outs:
      - data/interim/suspects.parquet
      - reports/scores/failures.json: {persist: true, cache: false}

  report:
    cmd: python stages/report.py
    deps:
      - stages/report.py
      - data/interim/adapt
      - data/interim/validate.json
      - data/interim/split
      - data/interim/valid
      - data/interim/valid_detections.parquet
      - data/interim/test
      - data/interim/test_detections.parquet
      - data/interim/suspects.parquet
      - models/provenance.json
      - reports/export.json
      - reports/plots/curves.csv
      - reports/scores/failures.json
      - reports/scores/valid.json
      - reports/scores/test.json
    params:
      - report
      - stages/fingerprints.yaml: [report]
    outs:
      - reports/report.html
      - reports/report.md: {cache: false}
