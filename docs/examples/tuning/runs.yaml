runs:
  - {log: trial-1.log}
  - {job: {layout: {tp: 4, pp: 1, cp: 1}}, step_time: 1.02 s, peak_memory: 31 GiB}
  - {job: {layout: {tp: 1, pp: 1, cp: 1, zero: 1, micro_batch: 2}}, out_of_memory: true}
