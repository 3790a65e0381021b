# The library code that each stage runs. Written by `botsight upgrade`.
adapt: v1-5a708b68ef19205b
calibrate: v1-ce669dc0e1890bad
convert: v1-870868788ead0f09
dedupe: v1-04197e0c6fa79ba8
evaluate: v1-4fb27f6b33aadf81
export: v1-926652f38a449c73
ingest: v1-33bf279b732dd29e
provenance: v1-4650329a143b89bb
recheck: v1-fba2fb12176d7bcb
report: v1-21363c95b39e5908
split: v1-d0010077f2bb5f36
train: v1-281f1a50271947b1
validate: v1-b063a0e4289f8f3a
