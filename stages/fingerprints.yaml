# The library code that each stage runs. Written by `botsight upgrade`.
adapt: v1-0503aaebfde5f640
calibrate: v1-2c15d0c7aa28dc32
convert: v1-fbf8e8c5d8fa1983
dedupe: v1-8de1bcaf7b1a2746
evaluate: v1-0129d6a149ea54fd
export: v1-75a2ae2dd07e4fdf
ingest: v1-f6704efc75660837
provenance: v1-8ca6f948a7926aa5
recheck: v1-e56dd464087fa5a2
report: v1-7251fa70ca369f5d
split: v1-77277323326fd936
train: v1-392b05c1e40c64e6
validate: v1-c91b9f95419b354d
