# The simulation's room, 8 × 6 m, and an example of a site file. Metres and radians.
beacons:
  A1: {position: [0.1, 0.1, 2.2]}
  A2: {position: [7.9, 0.1, 1.9]}
  A3: {position: [7.9, 5.9, 2.3]}
  A4: {position: [0.1, 5.9, 2.0]}

# AprilTag 36h11. The size is the side of the black square; facing is where the print looks.
markers:
  0: {position: [2.0, 0.0, 0.25], facing: 1.5708, size: 0.24}
  1: {position: [6.5, 0.0, 0.25], facing: 1.5708, size: 0.24}
  2: {position: [8.0, 1.5, 0.25], facing: 3.1416, size: 0.24}
  3: {position: [8.0, 4.5, 0.25], facing: 3.1416, size: 0.24}
  4: {position: [6.0, 6.0, 0.25], facing: -1.5708, size: 0.24}
  5: {position: [1.5, 6.0, 0.25], facing: -1.5708, size: 0.24}
  6: {position: [0.0, 4.5, 0.25], facing: 0.0, size: 0.24}
  7: {position: [0.0, 1.2, 0.25], facing: 0.0, size: 0.24}
  20: {position: [0.15, 2.9, 0.12], facing: 0.0, size: 0.1}

walls:
  - [[0, 0], [8, 0]]
  - [[8, 0], [8, 6]]
  - [[8, 6], [0, 6]]
  - [[0, 6], [0, 0]]
  # A pillar, which blocks the radios.
  - [[4.3, 2.6], [4.9, 2.6]]
  - [[4.9, 2.6], [4.9, 3.2]]
  - [[4.9, 3.2], [4.3, 3.2]]
  - [[4.3, 3.2], [4.3, 2.6]]

targets:
  dock: {marker: 20, standoff: 0.45}
