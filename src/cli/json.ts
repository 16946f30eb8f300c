import type { Cause } from "../diagnosis/cause.js";
import { join, render, type Text } from "../diagnosis/text.js";
import type { Diagnosis } from "../engine/diagnosis.js";
import type { EveryDiagnosis } from "../lookup/scan.js";
import type { Remedy } from "../remedies/remedy.js";
import { refOf } from "../snapshot/object-ref.js";

const SCHEMA_VERSION = 1;

function causeJson({ code, message, evidence, objects }: Cause): object {
  return { code, message: render(join([message, evidence])), objects: objects.map(refOf) };
}

function remedyJson(remedy: Remedy): object {
  const { action, risk, command } = remedy;
  if (remedy.action === "manual") {
    return { action, risk, nodes: [], message: render(remedy.message), command, yaml: remedy.yaml };
  }
  const { nodes, taint, title, message } = remedy;
  return {
    action,
    risk,
    nodes,
    taint: taint && { key: taint.key, value: taint.value, effect: taint.effect },
    message: `${render(title)}. ${render(message)}`,
    command,
  };
}

/** The documented form, which programs rely on: see docs/command-line.md. */
export function diagnosisJson(diagnosis: Diagnosis, note?: Text): object {
  return {
    schemaVersion: SCHEMA_VERSION,
    subject: refOf(diagnosis.subject),
    state: diagnosis.state,
    summary: render(diagnosis.summary),
    chain: diagnosis.chain.map(causeJson),
    findings: diagnosis.findings.map(causeJson),
    placement: diagnosis.placement.map(({ nodes, blockers }) => ({
      nodes,
      blockers: blockers.map(({ filter, message }) => ({ filter, message: render(message) })),
    })),
    remedies: diagnosis.remedies.map(remedyJson),
    caveats: [...(note ? [note] : []), ...diagnosis.caveats].map((caveat) => render(caveat)),
  };
}

/** One diagnosis at a time: together they can be longer than a string may be. */
export function* scanJson({ diagnoses, caveats }: EveryDiagnosis): Generator<string> {
  yield `{"schemaVersion":${SCHEMA_VERSION},"diagnoses":[`;
  for (const [index, diagnosis] of diagnoses.entries()) {
    yield `${index > 0 ? "," : ""}\n${JSON.stringify(diagnosisJson(diagnosis))}`;
  }
  yield `\n],"caveats":${JSON.stringify(caveats.map((caveat) => render(caveat)))}}\n`;
}
