# The library code that each stage runs. Written by `botsight upgrade`.
adapt: v1-0b649d48e6cd43fa
calibrate: v1-4b5e3544a0381df8
convert: v1-3986428e7f229641
dedupe: v1-59b38dbd5398068b
evaluate: v1-88d758b55bc959b1
ingest: v1-ee2dfa165b9ba888
provenance: v1-35c61d22496e263f
report: v1-00173b415fce114b
split: v1-0dc00b4e8384d199
train: v1-6a8adc1015ed40fa
validate: v1-15295424b2755f13
