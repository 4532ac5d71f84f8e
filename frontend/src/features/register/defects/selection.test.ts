import { expect, test } from "vitest";
import { parseSelection } from "./selection";

const parseSearch = (search: string) => parseSelection(new URLSearchParams(search));

test("unknown values count as absent", () => {
  expect(parseSearch("status=constructor&grade=x&flag=toString")).toEqual({ status: "open" });
});

test("a space selects the line without a name", () => {
  expect(parseSearch("line=+&status=all&flag=unconfirmed")).toEqual({ line: "", confirmed: false });
});
