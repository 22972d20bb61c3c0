"""Procedural objects, in families that differ in how they meet the ground and in how deep they are."""

from __future__ import annotations

from collections.abc import Callable
from itertools import product

import numpy as np
from numpy.random import Generator

from .solids import Body, Finish, box, ellipsoid, lathe, rod, torus
from .textures import colour, paint, pattern

_RUBBER = Finish(np.full(3, 0.025))
_GLASS = Finish(np.array([0.02, 0.03, 0.04]), 0.08)


def finish(rng: Generator) -> Finish:
    if rng.random() < 0.07:
        return Finish(colour(rng, (0.05, 0.14), (0, 0.4), (0.7, 0.95)), rng.uniform(0.2, 0.4), metal=True)
    albedo = pattern(rng) if rng.random() < 0.45 else paint(rng)
    return Finish(albedo, rng.uniform(0.1, 0.4) if rng.random() < 0.5 else None)


def figure(rng: Generator) -> Body:
    """A person in mid-stride."""
    skin, shirt = Finish(colour(rng, (0.04, 0.08), (0.25, 0.55), (0.35, 0.9))), finish(rng)
    trousers, girth, hip = Finish(paint(rng) * 0.5), rng.uniform(0.85, 1.5), rng.uniform(0.36, 0.5)
    stride, head = rng.uniform(0, 0.18), rng.uniform(0.06, 0.1)
    body = ellipsoid((0, (hip + 0.8) / 2, 0), (0.075 * girth, (0.92 - hip) / 2, 0.115 * girth), shirt)
    body += ellipsoid((0, 0.84 + head, 0), (head, 1.15 * head, 0.9 * head), skin)
    body += ellipsoid((-0.015, 0.86 + 1.15 * head, 0), head, Finish(colour(rng, (0.04, 0.1), value=(0.1, 0.5))))
    for side in (-1, 1):
        foot = np.array([side * stride, 0.025, side * 0.06 * girth])
        knee = foot * (0.5, 0, 1) + (0.025, hip / 2, 0)
        body += rod((0, hip + 0.05, foot[2] * 0.8), knee, 0.052 * girth, trousers, 0.8)
        body += rod(knee, foot, 0.042 * girth, trousers, 0.7) + ellipsoid(foot, (0.07, 0.025, 0.035), _RUBBER)
        hand = -side * stride, rng.uniform(0.42, 0.6), side * (0.12 * girth + rng.uniform(0.02, 0.14))
        body += rod((0, 0.79, side * 0.09 * girth), hand, 0.036 * girth, shirt, 0.7) + ellipsoid(hand, 0.03, skin)
    if rng.random() < 0.25:
        body += rod((0, hip - 0.18, 0), (0, hip + 0.15, 0), 0.16 * girth, shirt, 0.5)
    return body


def animal(rng: Generator) -> Body:
    """On four legs, or a bird on two."""
    coat, legs, girth = finish(rng), rng.uniform(0.08, 0.5), rng.uniform(0.13, 0.24)
    length, back = rng.uniform(0.25, 0.45), legs + girth
    head, skull = np.array([length + rng.uniform(0, 0.15), back + rng.uniform(0.05, 0.45), 0]), rng.uniform(0.08, 0.17)
    body = ellipsoid((0, back, 0), (length, girth, 0.9 * girth), coat) + ellipsoid(head, skull, coat)
    body += rod((0.6 * length, back, 0), head, 0.6 * girth, coat, 0.5)
    body += rod(head, head + np.array([2 * skull, -0.04, 0]), 0.6 * skull, finish(rng), 0.5)
    body += rod((-0.9 * length, back, 0), (-length - 0.2, back + rng.uniform(-0.1, 0.25), 0), 0.035, coat, 0.4)
    thickness = rng.uniform(0.025, 0.075)
    for along, side in product((-0.6, 0.6) if rng.random() < 0.75 else (0,), (-0.5, 0.5)):
        foot = along * length + rng.uniform(-0.08, 0.08), 0, side * girth
        body += rod((along * length, back, side * girth), foot, thickness, coat, 0.6)
    for side in (-1, 1):
        body += ellipsoid(head + skull * np.array([-0.2, 1, 0.6 * side]), skull * np.array([0.2, 0.6, 0.3]), coat)
    return body


def vehicle(rng: Generator) -> Body:
    coat, wheel = Finish(paint(rng), rng.uniform(0.08, 0.25)), rng.uniform(0.07, 0.14)
    width, depth, cabin = rng.uniform(0.36, 0.5), rng.uniform(0.11, 0.2), rng.uniform(0.1, 0.2)
    length, deck = rng.uniform(0.25, 0.7), 0.8 * wheel + depth
    middle = rng.uniform(-0.4, 0.4) * (1 - length)
    body = box((0, deck - depth / 2, 0), (1, depth, width), coat)
    body += box((middle, deck + cabin / 2, 0), (length, cabin, 0.86 * width), _GLASS)
    body += box((middle, deck + cabin, 0), (length + 0.02, 0.025, 0.9 * width), coat)
    for along in (-0.5, 0, 0.5):
        body += box((middle + along * length, deck + cabin / 2, 0), (0.03, cabin, 0.88 * width), coat)
    for along, side in product((-0.31, 0.31), (-1, 1)):
        inner, outer = ((along, wheel, side * (width / 2 + offset)) for offset in (-0.06, 0.015))
        body += rod(inner, outer, wheel, _RUBBER)
        body += ellipsoid(outer, (0.55 * wheel, 0.55 * wheel, 0.01), Finish(np.full(3, 0.5), 0.3))
    return body


def cycle(rng: Generator) -> Body:
    """Thin, and mostly holes."""
    frame, wheel, tube = finish(rng), rng.uniform(0.14, 0.22), rng.uniform(0.012, 0.03)
    rear, front, crank = (-0.3, wheel, 0), (0.3, wheel, 0), (-0.03, wheel, 0)
    seat, bars = (-0.12, wheel + rng.uniform(0.25, 0.35), 0), (0.2, wheel + rng.uniform(0.3, 0.42), 0)
    body = ellipsoid(seat, (0.08, 0.025, 0.04), _RUBBER) + rod((*bars[:2], -0.14), (*bars[:2], 0.14), tube, frame)
    for hub in (rear, front):
        body += torus(wheel - tube, 1.3 * tube, _RUBBER).turned(x=90).moved(hub)
    for start, end in (rear, seat), (rear, crank), (crank, seat), (crank, bars), (seat, bars), (bars, front):
        body += rod(start, end, tube, frame)
    return body


def furniture(rng: Generator) -> Body:
    """A table, a stool, a bench or a chair."""
    top, frame = finish(rng), finish(rng)
    width, depth, height = rng.uniform(0.4, 1), rng.uniform(0.35, 0.6), rng.uniform(0.35, 0.7)
    body = box((0, height, 0), (width, rng.uniform(0.03, 0.12), depth), top)
    leg, splay, back = rng.uniform(0.015, 0.04), rng.uniform(1, 1.2), rng.choice([0, rng.uniform(0.3, 0.5)])
    for x, z in product((-0.43 * width, 0.43 * width), (-0.43 * depth, 0.43 * depth)):
        body += rod((x * splay, 0, z * splay), (x, height, z), leg, frame)
        if back and z < 0:
            body += rod((x, height, z), (x, height + back, z), leg, frame)
    if back:
        body += box((0, height + 0.8 * back, -0.43 * depth), (width, back * rng.uniform(0.3, 0.8), 0.05), top)
    return body


def vessel(rng: Generator) -> Body:
    """A can, a bottle, a vase or a mug."""
    knots, heights, coat = rng.integers(1, 6), np.linspace(0, 1, 24), finish(rng)
    widths = rng.uniform(0.35, 1, knots) * rng.uniform(0.2, 0.6)
    radii = np.convolve(np.interp(np.linspace(-0.1, 1.1, 28), np.linspace(0, 1, knots), widths), [0.2] * 5, "valid")
    top = [(0.9 * radii[-1], 1), (0.85 * radii[-1], rng.choice([0.99, 0.9])), (1e-4, 0.9)]
    body = lathe([(1e-4, 0), (0.95 * radii[0], 0), *zip(radii, heights), *top], coat)
    return body + torus(0.2, 0.035, coat).turned(x=90).moved((radii[13] + 0.05, 0.55, 0)) if knots == 2 else body


def post(rng: Generator) -> Body:
    """A sign, a lamp or a parasol: a head on a thin stem."""
    frame, head, size = finish(rng), finish(rng), rng.uniform(0.12, 0.35)
    heads = (
        box((0, 1 - size / 2, 0), (1.5 * size, 1.2 * size, 0.05), head),
        rod((0, 1 - size, 0), (0, 1, 0), size, head, rng.uniform(0.05, 0.7)),
        ellipsoid((0, 1 - size / 2, 0), 0.7 * size, head),
    )
    stem = rod((0, 0, 0), (0, 0.95, 0), rng.uniform(0.012, 0.035), frame)
    return stem + rod((0, 0, 0), (0, 0.04, 0), rng.uniform(0.06, 0.18), frame, 0.7) + heads[rng.integers(3)]


def plant(rng: Generator) -> Body:
    pot, green = rng.uniform(0.1, 0.2), Finish(colour(rng, (0.2, 0.36), (0.5, 0.8), (0.3, 0.6)), 0.35)
    body = rod((0, 0, 0), (0, 0.3, 0), pot, finish(rng), 1.3)
    for _ in range(rng.integers(6, 18)):
        length = rng.uniform(0.15, 0.35)
        leaf = ellipsoid((0, length, 0), (0.012, length, rng.uniform(0.03, 0.08)), green)
        body += leaf.turned(z=rng.uniform(0, 60)).turned(y=rng.uniform(0, 360)).moved((0, 0.27, 0))
    return body


def toy(rng: Generator) -> Body:
    """A plump, seated doll."""
    fur, belly, head = finish(rng), rng.uniform(0.22, 0.34), rng.uniform(0.16, 0.27)
    neck = 2 * belly + 0.6 * head
    body = ellipsoid((0, belly, 0), belly, finish(rng)) + ellipsoid((0, neck, 0), head, fur)
    for side in (-1, 1):
        body += ellipsoid((side * 0.7 * head, neck + head, 0), (0.08, rng.uniform(0.06, 0.2), 0.04), fur)
        body += ellipsoid((side * 0.35 * head, neck + 0.2 * head, 0.9 * head), 0.025, _GLASS)
        body += ellipsoid((side * 0.7 * belly, 0.09, 0.8 * belly), (0.09, 0.09, 0.18), fur)
        body += rod((0, 1.6 * belly, 0), (side * (belly + 0.15), rng.uniform(0.25, 0.7), 0.1), 0.08, fur, 0.8)
    return body


def compound(rng: Generator) -> Body:
    """A stack of one to four solids."""
    body, height = Body(), 0.0
    for _ in range(rng.integers(1, 5)):
        size, coat = rng.uniform(0.25, 1, 3) / (1 + height), finish(rng)
        solids = (
            box(0, size, coat),
            ellipsoid(0, size / 2, coat),
            rod((0, -size[1] / 2, 0), (0, size[1] / 2, 0), size[0] / 2, coat, rng.uniform(0.2, 1)),
            torus(0.35, 0.15, coat).turned(x=90).scaled(size[1]),
        )
        place = rng.uniform(-0.08, 0.08), height + size[1] / 2, rng.uniform(-0.08, 0.08)
        body += solids[rng.integers(4)].turned(y=rng.uniform(0, 90)).moved(place)
        height += 0.85 * size[1]
    return body


def slab(rng: Generator) -> Body:
    """A book that lies flat, or a case that stands on its edge."""
    size = np.array([1, rng.uniform(0.55, 0.9), rng.uniform(0.08, 0.3)])
    if rng.random() < 0.4:
        return box(0, size[[0, 2, 1]], finish(rng))
    return box(0, size, finish(rng)) + torus(0.12, 0.02, _RUBBER).turned(x=90).moved((0, size[1] / 2, 0))


FAMILIES: dict[str, Callable[[Generator], Body]] = {
    family.__name__: family
    for family in (figure, animal, vehicle, cycle, furniture, vessel, post, plant, toy, compound, slab)
}
