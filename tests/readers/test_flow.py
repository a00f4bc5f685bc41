import asyncio
import time

from qa_pipeline.readers.flow import Stop, Throttle


def busy(ceiling):
    throttle = Throttle(ceiling)
    throttle.in_flight = ceiling
    return throttle


def test_calls_that_were_refused_together_halve_the_limit_once():
    throttle, sent_at = busy(64), time.monotonic()
    for _ in range(5):
        throttle.refused(sent_at=sent_at)
        throttle.end_turn()
    assert throttle.limit == 32


def test_the_limit_falls_at_once_to_what_the_server_accepted():
    throttle, sent_at = busy(64), time.monotonic()
    for _ in range(60):
        throttle.refused(sent_at=sent_at)
        throttle.end_turn()
    assert throttle.limit == 4


def test_the_limit_recovers_to_the_ceiling_and_no_further():
    throttle, limits = Throttle(64), []
    throttle.refused(sent_at=time.monotonic())
    for _ in range(200):
        throttle.answered()
        limits.append(throttle.limit)
    assert (limits[0], limits[-1]) == (1, 64)
    assert limits == sorted(limits)


def test_the_limit_lingers_at_the_level_that_the_server_accepted():
    throttle, limits = Throttle(64), []
    throttle.in_flight = 9
    throttle.refused(sent_at=time.monotonic())
    for _ in range(100):
        throttle.answered()
        limits.append(throttle.limit)
    assert set(limits) == {8}


def test_a_pause_holds_every_call_and_then_they_go_in_order():
    async def session():
        throttle, order, started = Throttle(8), [], time.monotonic()
        throttle.pause(0.05)

        async def call(ticket):
            await throttle.take_turn(Stop())
            order.append((ticket, time.monotonic() - started >= 0.05))
            throttle.end_turn()

        await asyncio.gather(call(7), call(2), call(5))
        return order

    assert asyncio.run(session()) == [(7, True), (2, True), (5, True)]
