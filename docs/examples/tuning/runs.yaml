runs:
  - {log: trial-1.log}
  - {job: {layout: {tp: 8, pp: 2, cp: 1}}, step_time: 20.1 s, peak_memory: 61 GiB}
  - {job: {layout: {tp: 2, pp: 4, cp: 1, recompute: none}}, out_of_memory: true}
