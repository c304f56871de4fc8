"""From a raw CSV to a report, and a server on this machine that scores rows and checks batches.

    python examples/serve.py loans.csv --target defaulted --port 8000
    curl -d '[{"rate": 11.5, "amount": 9000, "purpose": "car", "day": "2025-03-01"}]' \
        http://127.0.0.1:8000/predict

Without a CSV it makes one up. It needs pandas and the extra ``plot``.
"""

import argparse
import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

import boostcore

MOST_BYTES = 1 << 26  # of a request
MOST_CLASSES = 20  # A target with more values than this is an amount.


def make_loans(path: Path, count: int = 6000) -> Path:
    """Write a table as a spreadsheet would, with percent signs, dates as text and empty cells."""
    random = np.random.default_rng(0)
    rate, amount = random.gamma(9, 1.3, count), random.lognormal(9.2, 0.6, count)
    purpose = random.choice(["car", "house", "debts", "business", ""], count)
    log_odds = rate / 3 + np.log(amount) + 1.2 * (purpose == "business") - 14.8
    days = pd.Timestamp("2023-01-01") + pd.to_timedelta(random.integers(700, size=count), "D")
    table = {"rate": [f"{it:.2f}%" for it in rate], "amount": amount.round(-1), "purpose": purpose}
    defaulted = np.where(log_odds > random.logistic(size=count), "yes", "no")
    pd.DataFrame(table | {"day": days, "defaulted": defaulted}).to_csv(path, index=False)
    return path


def train(csv: Path, target: str, folder: Path) -> Path:
    """Write a model, and a report on rows that it has not seen."""
    X = pd.read_csv(csv).dropna(subset=target)
    y = X.pop(target)
    X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
    is_amount = y.nunique() > MOST_CLASSES
    estimator = boostcore.BoostRegressor() if is_amount else boostcore.BoostClassifier()
    model = estimator.fit(X_train, y_train).model_.with_metadata(source=csv.name, target=target)
    model.save(folder / "model.boostcore")
    model.report(folder / "report.html", X_test, y_test, title=f"{csv.name}: {target}")
    return folder / "model.boostcore"


def make_server(model: boostcore.Model, port: int) -> ThreadingHTTPServer:
    """Answer a POST of JSON rows to /predict or /check. One model serves all threads."""

    def predict(rows: list[dict]) -> dict:
        answer = {"predictions": model.predict(rows).tolist()}
        if model.classes is None:
            return answer | {"intervals": model.predict_interval(rows, 0.9).tolist()}
        return answer | {"classes": model.classes.tolist()}

    routes = {"/predict": predict, "/check": lambda rows: model.check(rows).to_dict()}

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            try:
                size = int(self.headers.get("Content-Length", 0))
                if self.path not in routes or not 0 <= size <= MOST_BYTES:
                    raise ValueError(f"post up to {MOST_BYTES:,} bytes to {' or '.join(routes)}")
                status, answer = 200, routes[self.path](json.loads(self.rfile.read(size)))
            except (TypeError, ValueError, RecursionError) as error:
                status, answer = 400, {"error": str(error)}
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

    return ThreadingHTTPServer(("127.0.0.1", port), Handler)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("csv", nargs="?", type=Path)
    parser.add_argument("--target", default="defaulted")
    parser.add_argument("--folder", type=Path, default="served", help="where to write")
    parser.add_argument("--port", type=int, help="serve until Ctrl-C; 0 takes any free port")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    csv = options.csv or make_loans(options.folder / "loans.csv")
    saved = train(csv, options.target, options.folder)
    print(f"Wrote {saved} and {options.folder / 'report.html'}")
    if options.port is not None:
        with make_server(boostcore.load(saved), options.port) as server:
            print(f"Listening on http://127.0.0.1:{server.server_port}", flush=True)
            server.serve_forever()
