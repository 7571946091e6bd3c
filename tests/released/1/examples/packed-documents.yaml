# Long sequences packed with short documents; attention stays within each document.
model: llama3-8b
cluster: dgx-h100
devices: 16
training: {sequence: 32K, global_batch: 16, mean_document_tokens: 2000}
