"""The field's equation, in JAX: du/dt = div(D m grad u) - decay m u, where m = 1 / (1 + ALPHA importance)."""

import jax
import jax.numpy as jnp

# The constants of the field-memory paper, with a day as the unit of time and a cell as the unit of length.
DIFFUSION, DECAY, ALPHA, LONGEST_STEP_DAYS = 0.02, 0.02, 2.0, 0.1
MAX_STEPS = 500
# Forward Euler is stable while diffusion × step stays under a quarter.
STABLE_STEP_DAYS = 0.2 / DIFFUSION


@jax.jit
def evolve(amplitude: jax.Array, importance: jax.Array, days: float) -> jax.Array:
    """No amplitude leaves through the border. The cost is bounded however long the wait."""
    slowing = 1 / (1 + ALPHA * importance)
    steps = jnp.clip(jnp.ceil(days / LONGEST_STEP_DAYS), 1, MAX_STEPS).astype(int)
    step_days = days / steps
    spread = DIFFUSION * jnp.minimum(step_days, STABLE_STEP_DAYS)

    def step(_: int, field: jax.Array) -> jax.Array:
        down = jnp.pad(jnp.diff(field, axis=0) * (slowing[1:] + slowing[:-1]) / 2, ((1, 1), (0, 0)))
        across = jnp.pad(jnp.diff(field, axis=1) * (slowing[:, 1:] + slowing[:, :-1]) / 2, ((0, 0), (1, 1)))
        inflow = jnp.diff(down, axis=0) + jnp.diff(across, axis=1)
        return (field + spread * inflow) * jnp.exp(-DECAY * slowing * step_days)

    evolved: jax.Array = jax.lax.fori_loop(0, steps, step, amplitude)
    return evolved
