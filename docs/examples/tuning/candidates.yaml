candidates:
  - {layout: {tp: 8, pp: 2, cp: 1}}
  - {layout: {tp: 4, pp: 4, cp: 1, chunks: 5}}
  - {layout: {tp: 4, pp: 8, cp: 1, chunks: 2}}
