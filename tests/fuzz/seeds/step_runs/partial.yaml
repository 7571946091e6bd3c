prior: {layout_spread: 0.1, distances: {degree: 1}}
runs:
  - {job: {layout: {tp: 2}}, out_of_memory: true}
  - {job: {devices: 16}, step_time: 3 s, peak_memory: 60 GiB, trusted: true}
