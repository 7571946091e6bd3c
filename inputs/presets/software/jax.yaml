# JAX, with a model and a mesh of your own: any placement, at MaxText's speed
# `export --to jax` writes the mesh.
name: jax
base: maxtext
launch: {framework: jax}
