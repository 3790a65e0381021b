# The library code that each stage runs. Written by `botsight upgrade`.
adapt: v1-bbf27d4f6dc35b78
calibrate: v1-18082a84b3249ebd
convert: v1-bedaa099f331cacd
dedupe: v1-1988efc2a672a966
evaluate: v1-417d9b6888690bcd
ingest: v1-317d94cb2033f141
provenance: v1-5bac40987ab83ec6
report: v1-c6fcce038b0b33ec
split: v1-41aa40bc43608073
train: v1-a564ceebcbe938a9
validate: v1-cc38b71117799227
