"""The example that goes from a CSV to a report and a server, run as its own process."""

import http.client
import json
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import boostcore

SCRIPT = Path(__file__).parents[2] / "examples" / "serve.py"


def post(port, path, body):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request("POST", path, body)
        response = connection.getresponse()
        return response.status, json.load(response)


@pytest.mark.parametrize("target", ["defaulted", "amount"])
def test_the_server_scores_rows_and_checks_batches(target):
    command = [sys.executable, SCRIPT, "--target", target, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            port = int(next(it for it in server.stdout if "Listening" in it).rpartition(":")[2])
            model = boostcore.load("served/model.boostcore")
            X = pd.read_csv("served/loans.csv").drop(columns=target)[:300]
            status, answer = post(port, "/predict", X.to_json(orient="records"))
            assert (status, answer["predictions"]) == (200, model.predict(X).tolist())
            if target == "amount":
                assert answer["intervals"] == model.predict_interval(X).tolist()
            assert post(port, "/check", X.to_json(orient="records"))[1]["ok"]
            X["rate"] = X["rate"].str.rstrip("%").astype(float) / 100
            assert post(port, "/check", X.to_json(orient="records"))[1]["changed"] == ["rate"]
            for body in ('[{"rate": 3}]', "{", "3", "[]", '"text"', "null"):
                status, answer = post(port, "/predict", body)
                assert status == 400 and answer["error"]
        finally:
            server.terminate()
    assert f"loans.csv: {target}" in Path("served/report.html").read_text(encoding="utf-8")
