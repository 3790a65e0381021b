# The code and the libraries that each stage runs. Written by `botsight upgrade`.
adapt: v2-a12dc893d48b7e43 av=19.2.0 imagehash=5.0.3 numpy=2.6.0 opencv-python=5.1.0.95 pillow=13.1.0 pillow-heif=1.10.0 rosbags=0.11.11
calibrate: v2-f0ca86871163b825 numpy=2.6.0 opencv-python=5.1.0.95 pillow=13.1.0 pycocotools=2.0.11 scipy=1.18.1 torch=2.16.0 torchvision=0.29.2 ultralytics=8.4.277
convert: v2-7a02c13d80003c19 lxml=6.2.1
dedupe: v2-5ff0572e6a00fb20 av=19.2.0 numpy=2.6.0 opencv-python=5.1.0.95 pillow=13.1.0 pillow-heif=1.10.0 rosbags=0.11.11 scipy=1.18.1
evaluate: v2-3bb09643c4961ced numpy=2.6.0 opencv-python=5.1.0.95 pillow=13.1.0 pycocotools=2.0.11 scipy=1.18.1 torch=2.16.0 torchvision=0.29.2 ultralytics=8.4.277
export: v2-46d9bc9719e4a839 numpy=2.6.0 onnx=1.24.0 onnxruntime=1.32.0 opencv-python=5.1.0.95 pillow=13.1.0 pillow-heif=1.10.0 pycocotools=2.0.11 scipy=1.18.1 torch=2.16.0 torchvision=0.29.2 ultralytics=8.4.277
ingest: v2-be898a657f5489d3 av=19.2.0 lxml=6.2.1 numpy=2.6.0 opencv-python=5.1.0.95 pillow=13.1.0 pillow-heif=1.10.0 rosbags=0.11.11
provenance: v2-ed544e6bd4b409c9 numpy=2.6.0
recheck: v2-16af85c9fc85e59a numpy=2.6.0 onnxruntime=1.32.0 opencv-python=5.1.0.95 pycocotools=2.0.11 scipy=1.18.1
report: v2-3a1eec41cecb28e4 jinja2=3.1.6 numpy=2.6.0 opencv-python=5.1.0.95 pycocotools=2.0.11 scipy=1.18.1
split: v2-085d0b86bf047f3b numpy=2.6.0 opencv-python=5.1.0.95 scipy=1.18.1
train: v2-e5ac71e3f5f949de numpy=2.6.0 opencv-python=5.1.0.95 pillow=13.1.0 torch=2.16.0 torchvision=0.29.2 ultralytics=8.4.277
validate: v2-ae932b2b1202aadc av=19.2.0 great-expectations=1.25.0 numpy=2.6.0 opencv-python=5.1.0.95 pillow=13.1.0 pillow-heif=1.10.0 rosbags=0.11.11
