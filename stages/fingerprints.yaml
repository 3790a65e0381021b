# The library code that each stage runs. Written by `botsight upgrade`.
adapt: v1-feb44799a32fcdca
calibrate: v1-0ad4f75f899428d2
convert: v1-0a4d0ea9d5353f1c
dedupe: v1-87d67b130afb80b3
evaluate: v1-4e1d65f36c2c31fa
ingest: v1-6dc173f0962ef746
provenance: v1-cec8db0a742bd875
report: v1-c08d58234bf8ecfc
split: v1-8de113df2e066eba
train: v1-e0205224c93da581
validate: v1-c251ad8036f000ce
