# The library code that each stage runs. Written by `botsight upgrade`.
adapt: v1-f48788fa75e8e275
calibrate: v1-9522113007d2a974
convert: v1-01e6f790c467a2e1
dedupe: v1-04197e0c6fa79ba8
evaluate: v1-6431b5fdac601e8f
export: v1-e2d950d8393908fa
ingest: v1-33bf279b732dd29e
provenance: v1-7d77b540b43e2015
recheck: v1-9bfb84fe465e96b3
report: v1-2fa509bc852d0b19
split: v1-d0010077f2bb5f36
train: v1-cf2faf2eee305879
validate: v1-b063a0e4289f8f3a
