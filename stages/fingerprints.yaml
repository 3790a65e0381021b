# The library code that each stage runs. Written by `botsight upgrade`.
adapt: v1-0fbb0c7ddb434bcb
calibrate: v1-01c4cfbde41d74a4
convert: v1-23e0dd8d72f3d93c
dedupe: v1-c59cd80845cf43f0
evaluate: v1-536a0207722ba0ff
export: v1-f7e4656b1521d6d7
ingest: v1-cee2987d55489c23
provenance: v1-a5642bd007e5aab3
recheck: v1-fe73cbfab74c1915
report: v1-d562767101d25bda
split: v1-0831fa8bad3323d2
train: v1-13d13a99ad9fd932
validate: v1-e8c399e42860115a
