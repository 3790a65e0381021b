# The library code that each stage runs. Written by `botsight upgrade`.
adapt: v1-0f423a54743da9b2
calibrate: v1-05d463d40ce6d50a
convert: v1-9adc89bff880f0ba
dedupe: v1-20b59aa7727408a0
evaluate: v1-ee573657a525aad2
export: v1-ba20c73b9df2d1df
ingest: v1-6f293e1903ed6d49
provenance: v1-af797d91ab60a478
recheck: v1-80835d64d2f53763
report: v1-61f4070370c3b301
split: v1-f368f1c5ba361092
train: v1-603577f06b24dbf0
validate: v1-762e314e2c7f1864
