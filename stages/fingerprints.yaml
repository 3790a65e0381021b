# The library code that each stage runs. Written by `botsight upgrade`.
adapt: v1-562d89c882cd873b
calibrate: v1-4e0a4c1fcd56b882
convert: v1-3c130c249bef02b6
dedupe: v1-02187cdb68aa00ea
evaluate: v1-0bbfe099a68c4556
export: v1-f373ffa35b0c5632
ingest: v1-66fe0f23be3f1aa6
provenance: v1-daa79db42cda6e25
recheck: v1-2da4110ad224372d
report: v1-e46259a212f0f39f
split: v1-9a6a998874a3b3e6
train: v1-43b3a523e6ef4bfd
validate: v1-e8d4533f6f901c23
