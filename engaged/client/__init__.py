"""For dialogue managers in Python.

    with Client() as client:
        with client.turn() as turn:
            robot.say("This clock is three hundred years old.")
        if turn.engaged is False:
            change_topic()

Nothing here raises or waits for long because the daemon is away: the answer is then None.
"""

from engaged.client.blocking import Client, Turn

__all__ = ["Client", "Turn"]
