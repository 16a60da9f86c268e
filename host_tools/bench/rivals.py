"""What an engineer would use in our place, each at its quickest. Some run as programs."""

import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any


def neurokit(signals: Mapping[str, Any], rates: Mapping[str, float]) -> None:
    """Beats, skin responses and muscle levels, by its steps alone: its whole pipelines take far longer."""
    import neurokit2 as nk

    nk.ecg_peaks(nk.ecg_clean(signals["ecg"], rates["ecg"]), rates["ecg"])
    nk.eda_phasic(nk.eda_clean(signals["gsr"], rates["gsr"]), rates["gsr"])
    for side in ("emg_left", "emg_right"):
        nk.emg_amplitude(nk.emg_clean(signals[side], rates[side]))


def read(folder: str) -> dict[str, Any]:
    import pandas as pd

    return {kind: pd.read_csv(Path(folder, f"{kind}.csv")) for kind in ("ecg", "gsr", "emg")}


def convert(folder: str, out: str) -> None:
    """To MCAP's JSON messages, a second in each."""
    from mcap.writer import Writer

    with open(out, "xb") as file:
        (writer := Writer(file)).start()
        for kind, table in read(folder).items():
            channel = writer.register_channel(kind, "json", 0)
            for second, rows in table.groupby(table["t"].astype(int)):
                writer.add_message(channel, second, json.dumps(rows.to_dict("list")).encode(), second)
        writer.finish()


def beats(folder: str) -> None:
    import neurokit2 as nk
    import pandas as pd

    nk.ecg_peaks(nk.ecg_clean(pd.read_csv(Path(folder, "ecg.csv"))["mv"], 125), 125)


def xdf(path: str) -> None:
    import pyxdf

    pyxdf.load_xdf(path)


def modbus(port: str) -> None:
    from pymodbus.server import StartSerialServer
    from pymodbus.simulator import DataType, SimData, SimDevice

    StartSerialServer(SimDevice(1, SimData(0x1000, 21, 0, DataType.REGISTERS)), port=port, baudrate=115200)


def tower(folder: str) -> None:
    """Only as far as the boxes. Random weights take as long as trained ones."""
    from export.detector.yolo import stock_predictor

    stock_predictor()(folder, verbose=False)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
