# The library code that each stage runs. Written by `botsight upgrade`.
adapt: v1-8de62e2277b1d645
calibrate: v1-ce669dc0e1890bad
convert: v1-0e29fb767cefe45b
dedupe: v1-bcc01f29181f0e02
evaluate: v1-4fb27f6b33aadf81
export: v1-75d10b2d04fdf06a
ingest: v1-b4af09213078abbb
provenance: v1-4650329a143b89bb
recheck: v1-71d51ee99dae113a
report: v1-21363c95b39e5908
split: v1-d0010077f2bb5f36
train: v1-bd7f643c136c5dec
validate: v1-4e96cd31b436a486
