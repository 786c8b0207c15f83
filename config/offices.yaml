# A world of five rooms and a corridor, 14 × 9 m, for the lidar: ./run sim --site config/offices.yaml
walls:
  - [[0, 0], [14, 0]]
  - [[14, 0], [14, 9]]
  - [[14, 9], [0, 9]]
  - [[0, 9], [0, 0]]
  # The corridor's south side, with three doors, and the walls between those rooms.
  - [[0, 3.5], [2.4, 3.5]]
  - [[3.6, 3.5], [5, 3.5]]
  - [[6.2, 3.5], [11.6, 3.5]]
  - [[12.8, 3.5], [14, 3.5]]
  - [[4.2, 0], [4.2, 3.5]]
  - [[9.5, 0], [9.5, 3.5]]
  # Its north side, with two.
  - [[0, 5.4], [0.8, 5.4]]
  - [[2, 5.4], [9, 5.4]]
  - [[10.2, 5.4], [14, 5.4]]
  - [[6.5, 5.4], [6.5, 9]]
