# The library code that each stage runs. Written by `botsight upgrade`.
adapt: v1-feb44799a32fcdca
calibrate: v1-5d4d8e1af3aa864b
convert: v1-0a4d0ea9d5353f1c
dedupe: v1-87d67b130afb80b3
evaluate: v1-8e1ea465bd92ad5e
ingest: v1-01a7314de61fa739
provenance: v1-a386c47f0c1f23c2
report: v1-202652c1ed0174dd
split: v1-aa254e52f7273f61
train: v1-832ccf8537e53839
validate: v1-db32e0e5fe6f57bc
