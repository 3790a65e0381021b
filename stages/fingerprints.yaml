# The library code that each stage runs. Written by `botsight upgrade`.
adapt: v1-bbf27d4f6dc35b78
calibrate: v1-8f0c4347e89c950c
convert: v1-bedaa099f331cacd
dedupe: v1-1988efc2a672a966
evaluate: v1-c4482bcc086cf449
ingest: v1-317d94cb2033f141
provenance: v1-5bac40987ab83ec6
report: v1-9cfadd3baa6b4cb6
split: v1-41aa40bc43608073
train: v1-0a8427abec53626d
validate: v1-8ecc572fc37b3d95
