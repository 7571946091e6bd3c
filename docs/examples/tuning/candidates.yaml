candidates:
  - {layout: {tp: 4, pp: 1, cp: 1}}
  - {layout: {tp: 2, pp: 1, cp: 1}}
  - {layout: {tp: 1, pp: 4, cp: 1, chunks: 4}}
