candidates:
  - {layout: {tp: 8, pp: 4}}
  - {software: {tp_overlap: false}}
