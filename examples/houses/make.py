"""Prints houses.csv, the made-up sales that docs/first-ten-minutes.md works on."""

import random

PRICE_PER_SQUARE_METRE = {"centre": 5.0, "harbour": 4.0, "suburb": 2.5}

draw = random.Random(0)
print("id,year,district,area,age,door,price")
for number in range(1000):
    district = draw.choice(list(PRICE_PER_SQUARE_METRE))
    area = draw.randint(30, 160)
    age = draw.randint(0, 80)
    door = draw.randint(1, 99)  # has no bearing on the price
    price = PRICE_PER_SQUARE_METRE[district] * area * (1 - age / 250) + draw.gauss(0, 15)
    known_age = age if draw.random() < 0.95 else ""
    print(f"h{number},{2020 + number // 200},{district},{area},{known_age},{door},{price:.0f}")
