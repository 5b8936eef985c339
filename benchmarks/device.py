"""Each device beside the CPU, on the synthetic shop at Beauty's size: `python -m benchmarks.device`.

It needs only the checkout, numpy, scipy, pandas, pyarrow, numba and torch.
"""

from functools import partial

import fairviz
from benchmarks.measuring import Table, fresh_run, timed
from benchmarks.scale import SHARE, shop
from fairviz.core.compute.device import available_devices

if __name__ == "__main__":
    data = shop(1)
    table = Table(data)
    for device in available_devices():
        # Compiling, and starting the device, are paid once and are not what is measured.
        fresh_run("movies", "er", device=device)
        table.row(f"audit device={device}", timed(partial(fairviz.audit, data, similar_share=SHARE, device=device))[1])
        # The first run also ranks every item for every user.
        for lam in (1, 4):
            table.run(data, "er", similar_share=SHARE, lam=lam, device=device)
        table.row(f"LightGCN, 5 epochs, device={device}", fairviz.train(data, epochs=5, device=device).seconds)
    if available_devices() == ("cpu",):
        print("This machine has no GPU, so only the CPU was measured.")
