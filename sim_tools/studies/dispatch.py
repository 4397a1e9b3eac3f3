"""Hands a study's runs to a crew, and passes on their outcomes as they come."""

import logging
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait

from sim_core.description import DescriptionError

from .crews import Crew
from .errors import StudyError
from .jobs import Answer, Outcome, refused
from .study import Study


def outcomes(study: Study, numbers: Iterable[int], crew: Crew) -> Iterator[tuple[int, Outcome]]:
    waiting, sends_worlds = deque(numbers), False
    flying: dict[Future[Answer], int] = {}
    while waiting or flying:
        room = crew.room()
        while waiting and len(flying) < room:
            number = waiting.popleft()
            try:
                job = study.job_with_world(number) if sends_worlds else study.job(number)
            except StudyError:
                raise
            except DescriptionError as error:
                yield number, refused(error, study.variants.file)
            else:
                flying[crew.submit(job)] = number
        for future in wait(flying, timeout=1.0, return_when=FIRST_COMPLETED).done:
            number, answer = flying.pop(future), crew.answer(future)
            if isinstance(answer, Outcome):
                yield number, answer
                continue
            study.require_unchanged()
            waiting.appendleft(number)
            if not sends_worlds:
                sends_worlds = True
                logging.getLogger("grouser").warning(
                    "A worker lacks the world's files, so worlds are made here and sent."
                )
