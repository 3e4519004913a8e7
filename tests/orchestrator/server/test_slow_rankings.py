import asyncio
import threading

import httpx
import pytest

from blindrun.competition.teams.tokens import issue_token
from blindrun.server.app import create_app
from blindscore import significance
from support.contest import ORGANIZER
from support.reports import Quiz

CROWD = 70
STANDINGS = "/api/v1/standings?statistics=true"


@pytest.mark.parametrize("slow_path", [STANDINGS, "/results"])
def test_a_crowd_that_waits_for_one_ranking_holds_up_nobody_else(tmp_path, monkeypatch, slow_path):
    quiz = Quiz(tmp_path)
    quiz.add_dataset("test", "test")
    quiz.score("a", range(30))
    quiz.score("b", range(20))
    quiz.answer("a", range(25), dataset="test")
    begun, done, real = threading.Event(), threading.Event(), significance.compare_counts

    def slow_on_the_blind_set(systems, **options):
        if len(systems) == 2:
            begun.set()
            assert done.wait(40)
        return real(systems, **options)

    monkeypatch.setattr(significance, "compare_counts", slow_on_the_blind_set)
    token = issue_token(quiz.comp, ORGANIZER, "organizer", "chair").token

    async def visit():
        async with httpx.AsyncClient(
            transport=httpx.ASGITransport(create_app(quiz.comp)),
            base_url="http://127.0.0.1",
            headers={"authorization": f"Bearer {token}"},
        ) as client:
            crowd = asyncio.gather(*(client.get(slow_path) for _ in range(CROWD)))
            assert await asyncio.to_thread(begun.wait, 30)
            others = [
                await client.get(path) for path in ("/api/v1/me", f"{STANDINGS}&dataset=test")
            ]
            assert not crowd.done()
            done.set()
            return [*others, *await crowd]

    assert {response.status_code for response in asyncio.run(visit())} == {200}
