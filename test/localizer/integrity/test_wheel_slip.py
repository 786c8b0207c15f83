from support.drives import drive, eight


def against_a_wall(seconds, world):
    world.stalled = 20.0 < seconds < 30.0
    return (0.22, 0.0) if world.stalled else eight(seconds, world)


def test_wheels_that_spin_against_a_wall():
    run = drive(45.0, against_a_wall, ("ranges", "wheels", "walls")).localize()
    assert run.worst(10.0) < 0.15
    assert run.count("wheels", "slipping")


def test_radios_alone_see_a_stall():
    run = drive(45.0, against_a_wall).localize()
    assert run.worst(10.0) < 0.15
    assert run.count("wheels", "slipping")
