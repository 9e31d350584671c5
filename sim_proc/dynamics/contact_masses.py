"""Works out how each lane's bodies answer its impulses, in a loop that compiles to vector instructions."""

from protocol.kernels.decorators import FloatRows, entry, inline_kernel, kernel
from sim_proc.collision.vectors import Triple, add, cross, dot, scale
from sim_proc.dynamics.contact_layout import (
    ARM_A,
    ARM_B,
    BITANGENT,
    BLOCK_MASS,
    INVERSE_INERTIA_A,
    INVERSE_INERTIA_B,
    INVERSE_MASS_A,
    INVERSE_MASS_B,
    LANE_COUNT,
    LANES,
    NORMAL,
    POINT_MASS,
    POINT_RESPONSE,
    RESPONSE,
    ROLL_MASS,
    SLIDE_MASS,
    TANGENT,
    TWIST_MASS,
    Blocks,
    lever_of,
    read,
    read_matrix,
    read_vector,
    write,
    write_matrix,
    write_vector,
)
from sim_proc.dynamics.geometry.algebra import UNCHECKED, Symmetric, apply, blend

KERNEL_OPTIONS = UNCHECKED


@kernel
def _inverse(response: float) -> float:
    return 1.0 / response if response > 0.0 else 0.0


@inline_kernel
def _write_responses(values: FloatRows, block: int, lane: int) -> Symmetric:
    """Write the masses of friction, and write and return the response to a push and two tilts."""
    tangent, bitangent = (
        read_vector(values, block, TANGENT, lane),
        read_vector(values, block, BITANGENT, lane),
    )
    normal = read_vector(values, block, NORMAL, lane)
    arm_a, arm_b = read_vector(values, block, ARM_A, lane), read_vector(values, block, ARM_B, lane)
    inverse_a = read_matrix(values, block, INVERSE_INERTIA_A, lane)
    inverse_b = read_matrix(values, block, INVERSE_INERTIA_B, lane)
    linear = read(values, block, INVERSE_MASS_A, lane) + read(values, block, INVERSE_MASS_B, lane)
    both = blend(inverse_a, inverse_b, 1.0)

    lever_a, lever_b = cross(arm_a, normal), cross(arm_b, normal)
    turn_a, turn_b = apply(inverse_a, lever_a), apply(inverse_b, lever_b)
    turn, tilt = add(turn_a, turn_b), apply(both, tangent)
    push = linear + dot(lever_a, turn_a) + dot(lever_b, turn_b)
    diagonal = push, dot(tilt, tangent), dot(bitangent, apply(both, bitangent))
    response = diagonal + (dot(turn, tangent), dot(turn, bitangent), dot(tilt, bitangent))  # noqa: RUF005 (numba has no `*`)
    write_matrix(values, block, RESPONSE, lane, response)
    write(values, block, TWIST_MASS, lane, _inverse(dot(normal, apply(both, normal))))
    write(values, block, ROLL_MASS, lane, _inverse(diagonal[1] + diagonal[2]))

    lever_a, lever_b = cross(arm_a, tangent), cross(arm_b, tangent)
    other_a, other_b = cross(arm_a, bitangent), cross(arm_b, bitangent)
    turn_a, turn_b = apply(inverse_a, lever_a), apply(inverse_b, lever_b)
    first = linear + dot(lever_a, turn_a) + dot(lever_b, turn_b)
    second = linear + dot(other_a, apply(inverse_a, other_a)) + dot(other_b, apply(inverse_b, other_b))
    corner = dot(other_a, turn_a) + dot(other_b, turn_b)
    inverse = _inverse(first * second - corner * corner)
    write_vector(values, block, SLIDE_MASS, lane, scale((second, first, -corner), inverse))
    return response


@inline_kernel
def _write_point(
    values: FloatRows, block: int, lane: int, point: int, response: Symmetric
) -> tuple[Triple, Triple]:
    """Write a point's response and mass. Return its lever and the answer to that, or else zeros."""
    lever = scale(lever_of(values, block, lane, point), read(values, block, POINT_RESPONSE + point, lane))
    answer = apply(response, lever)
    write(values, block, POINT_RESPONSE + point, lane, dot(lever, answer))
    write(values, block, POINT_MASS + point, lane, _inverse(dot(lever, answer)))
    return lever, answer


@inline_kernel
def _write_points(values: FloatRows, block: int, lane: int, response: Symmetric, softness: float) -> None:
    """Write the points' masses, and the inverse of the matrix of how they answer each other's impulses.

    That matrix is factored as L D Lᵀ, and so its inverse is Mᵀ D⁻¹ M, where M is the inverse of L.
    """
    a, on_a = _write_point(values, block, lane, 0, response)
    b, on_b = _write_point(values, block, lane, 1, response)
    c, on_c = _write_point(values, block, lane, 2, response)
    d, on_d = _write_point(values, block, lane, 3, response)
    first = _inverse(softness * dot(a, on_a))
    ba, ca, da = dot(b, on_a) * first, dot(c, on_a) * first, dot(d, on_a) * first
    second = _inverse(softness * dot(b, on_b) - ba * dot(b, on_a))
    c_by_b, d_by_b = dot(c, on_b) - ca * dot(b, on_a), dot(d, on_b) - da * dot(b, on_a)
    cb, db = c_by_b * second, d_by_b * second
    third = _inverse(softness * dot(c, on_c) - ca * dot(c, on_a) - cb * c_by_b)
    d_by_c = dot(d, on_c) - da * dot(c, on_a) - db * c_by_b
    dc = d_by_c * third
    fourth = _inverse(softness * dot(d, on_d) - da * dot(d, on_a) - db * d_by_b - dc * d_by_c)

    m_ca, m_db = cb * ba - ca, dc * cb - db
    m_da = db * ba - da - dc * m_ca
    aa = first + ba * ba * second + m_ca * m_ca * third + m_da * m_da * fourth
    b_with_a = -ba * second - cb * m_ca * third + m_db * m_da * fourth
    c_row = m_ca * third - dc * m_da * fourth, -cb * third - dc * m_db * fourth, third + dc * dc * fourth
    write_vector(
        values, block, BLOCK_MASS, lane, (aa, b_with_a, second + cb * cb * third + m_db * m_db * fourth)
    )
    write_vector(values, block, BLOCK_MASS + 3, lane, c_row)
    write_vector(values, block, BLOCK_MASS + 6, lane, (m_da * fourth, m_db * fourth, -dc * fourth))
    write(values, block, BLOCK_MASS + 9, lane, fourth)


@entry
def find_masses(blocks: Blocks, count: int, compliance: float) -> None:
    values = blocks.values
    for block in range(count):
        for lane in range(min(blocks.slots[block, LANE_COUNT], LANES)):
            _write_points(values, block, lane, _write_responses(values, block, lane), 1.0 + compliance)
