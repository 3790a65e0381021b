# The library code that each stage runs. Written by `botsight upgrade`.
adapt: v1-91798d7bb665707d
calibrate: v1-d2f062adcf9887c1
convert: v1-d44dae3d415e4f45
dedupe: v1-5eff5c7e064fba09
evaluate: v1-33f5b24e368d34ea
ingest: v1-c6b6032b7bf5d56e
provenance: v1-cec8db0a742bd875
report: v1-215b62e48583eaef
split: v1-137322a172aa1a92
train: v1-8f12cffedf69aefc
validate: v1-9e26274c138cb952
