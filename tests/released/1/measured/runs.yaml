runs:
  - {job: ../examples/pinned-layout.yaml, step_time: 5 s}
