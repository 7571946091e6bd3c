# Megatron's layouts and speed, with whatever layers, formats and optimizer you add to it
name: megatron-fork
base: megatron
launch: {framework: megatron-fork, orders_kernels_for_tp: true}
