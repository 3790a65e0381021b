# The library code that each stage runs. Written by `botsight upgrade`.
adapt: v1-f48788fa75e8e275
calibrate: v1-9522113007d2a974
convert: v1-01e6f790c467a2e1
dedupe: v1-04197e0c6fa79ba8
evaluate: v1-6431b5fdac601e8f
export: v1-9ce769f3cd2d4e1d
ingest: v1-33bf279b732dd29e
provenance: v1-e7b81301d5ba6216
recheck: v1-4e3d8c6384ed19c6
report: v1-190f1c65b34b8478
split: v1-d0010077f2bb5f36
train: v1-cf2faf2eee305879
validate: v1-b063a0e4289f8f3a
