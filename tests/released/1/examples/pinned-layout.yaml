# One layout, for `meshplan eval`. What is absent is chosen.
base: dense.yaml
layout:
  tp: 2
  pp: 2
  zero: 1
  micro_batch: 1
  placement: {tp: {node: 2}, dp: {node: 4, leaf: 2}, pp: {leaf: 2}}
