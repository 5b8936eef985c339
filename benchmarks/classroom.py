"""A class on one server: `python -m benchmarks.classroom [VISITORS [SECONDS]]`.

Visitors speak Streamlit's protocol, since thirty browsers would take the cores from the server. So the
times leave out painting. The yardstick is one visitor alone.
"""

import asyncio
import json
import os
import random
import sys
import tempfile
import time
from collections import defaultdict
from typing import Any

import numpy as np
import psutil
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.asyncio.client import ClientConnection, connect

from benchmarks.driving import serving
from fairviz.ui.warmup import compile_loops

# A page, and the method in its link. One visitor in five runs ER.
SEATS = (("", "flow"), ("map", "flow"), ("disparity", "flow"), ("mitigate", "flow"), ("mitigate", "er"))
PAUSE_SECONDS = (2, 6)
ENDED = (ForwardMsg.FINISHED_SUCCESSFULLY, ForwardMsg.FINISHED_FRAGMENT_RUN_SUCCESSFULLY)


class Visitor:
    def __init__(self, socket: ClientConnection, page: str, method: str, faults: list[str]) -> None:
        self.socket = socket
        self.page = page
        self.method = method
        self.faults = faults
        self.sliders: dict[str, tuple[str, dict[str, Any]]] = {}
        # The progress fragment that the last whole run of the page left, and the one that this run offers.
        self.polling: Any = None
        self.offered: Any = None

    async def rerun(self, slider: str = "", step: int = 0, *, poll: bool = False) -> None:
        request = BackMsg()
        state = request.rerun_script
        state.page_name = self.page
        state.query_string = f"method={self.method}"
        if poll:
            state.fragment_id = self.polling.fragment_id
            state.is_auto_rerun = True
        if slider:
            widget, data = self.sliders[slider]
            index = data["index"] + (step if 0 <= data["index"] + step < len(data["stops"]) else -step)
            moved = json.dumps({"event": {"index": index, "sent": time.time()}})
            state.widget_states.widgets.add(id=widget, json_value=moved)
        await self.socket.send(request.SerializeToString())
        while True:
            answer = ForwardMsg.FromString(await self.socket.recv(decode=False))
            if answer.HasField("script_finished") and answer.script_finished in ENDED:
                if answer.script_finished == ForwardMsg.FINISHED_SUCCESSFULLY:
                    self.polling = self.offered
                return
            self.read(answer)

    def read(self, answer: Any) -> None:
        element = answer.delta.new_element
        if answer.HasField("new_session"):
            self.offered = None
        elif answer.HasField("auto_rerun"):
            self.offered = answer.auto_rerun
        elif element.HasField("exception") or 'role="alert"' in element.html.body:
            self.faults.append(str(element))
        elif element.bidi_component.component_name == "fairviz_slider":
            data = json.loads(element.bidi_component.json)
            self.sliders[data["label"][0]] = element.bidi_component.id, data


async def attend(url: str, seat: int, until: float, waits: dict[str, list[float]], faults: list[str]) -> None:
    choices = random.Random(seat)
    (page, method) = SEATS[seat % len(SEATS)]
    await asyncio.sleep(seat / 3)
    address = f"{url.replace('http', 'ws')}/_stcore/stream"
    async with connect(address, max_size=None, compression=None, proxy=None) as socket:
        visitor = Visitor(socket, page, method, faults)
        await visitor.rerun()
        while time.monotonic() < until:
            await asyncio.sleep(choices.uniform(*PAUSE_SECONDS))
            started = time.monotonic()
            await visitor.rerun(choices.choice(sorted(visitor.sliders)), choices.choice((-2, -1, 1, 2)))
            waits["a move answered"].append(time.monotonic() - started)
            while visitor.polling:
                await asyncio.sleep(visitor.polling.interval)
                await visitor.rerun(poll=True)
            if page == "mitigate":
                waits[f"{method}'s result shown"].append(time.monotonic() - started)


async def hold_class(url: str, seats: range, seconds: float) -> None:
    waits = defaultdict[str, list[float]](list)
    faults = list[str]()
    memory = []
    until = time.monotonic() + seconds
    server = psutil.Process().children()[0]
    visits = asyncio.gather(*(attend(url, seat, until, waits, faults) for seat in seats))
    while not (await asyncio.wait([visits], timeout=seconds / 10))[0]:
        memory.append(f"{server.memory_info().rss / 1e9:.2f}")
    visits.result()
    print(f"{len(seats)} at once: {len(faults)} errors. GB over time:", *memory, *faults[:3])
    for name, times in waits.items():
        print(f"  {name}: {len(times)} times, median {np.median(times):.2f} s, 95% {np.quantile(times, 0.95):.2f} s")


if __name__ == "__main__":
    n_visitors, duration = map(int, [*sys.argv[1:], *["30", "300"][len(sys.argv) - 1 :]])
    compile_loops()
    with tempfile.TemporaryDirectory() as cache:
        os.environ["FAIRVIZ_CACHE"] = cache
        with serving("--no-uploads") as served:
            asyncio.run(hold_class(served, range(3, 4), 20))
            asyncio.run(hold_class(served, range(n_visitors), duration))
