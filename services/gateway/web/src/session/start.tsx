import { HOSTED_CLIS } from "@bestir/catalog";
import {
  checksIn,
  faultsOfForm,
  faultsOfRefusal,
  labelOf,
  type StartFaults,
  type StartForm,
} from "@bestir/core";
import { messageOf, NAME_LENGTH_MAX } from "@bestir/protocol";
import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { Unanswered } from "../gateway/api.ts";
import { usePage } from "../page.ts";
import { FormFooter, Modal } from "../parts/forms.tsx";
import { useAction } from "../parts/hooks.ts";
import { Problem } from "../parts/text.tsx";

const SUGGESTIONS_MAX = 20;
const VERBATIM = { autocomplete: "off", autocapitalize: "off", spellcheck: false } as const;

type TextField = Exclude<keyof StartForm, "worktree">;

export function Start(): VNode {
  const { address, api, closeModal, fleet, health, startDraft: draft } = usePage();
  const action = useAction();
  const form = draft.form.value;
  const element = useRef<HTMLFormElement>(null);
  const [faults, setFaults] = useState<StartFaults>({});
  const [refusals, setRefusals] = useState(0);
  const newestFirst = useMemo(() => fleet.sessions.peek().toReversed(), []);
  const used = (field: "agent" | "cwd"): string[] => newestFirst.map((view) => view[field]);
  const hosts = health.hosts.value?.map(({ name }) => name) ?? null;

  useLayoutEffect(() => {
    const first = element.current?.querySelector<HTMLElement>('[aria-invalid="true"]');
    first?.focus();
    (first?.closest(".field") ?? element.current?.querySelector(".problem"))?.scrollIntoView({
      block: "nearest",
    });
  }, [refusals, action.error]);

  function refuse(found: StartFaults): void {
    setFaults(found);
    setRefusals((count) => count + 1);
  }

  async function start(): Promise<void> {
    const found = faultsOfForm(form, hosts);
    refuse(found);
    if (Object.values(found).some(Boolean)) return;
    const sent = JSON.stringify(form);
    const started = await api
      .run({ ...requestOf(form), key: draft.key })
      .catch((error: unknown) => {
        if (error instanceof Unanswered) draft.unanswered.add(sent);
        const atField = faultsOfRefusal(messageOf(error));
        if (atField === null) throw error;
        refuse(atField);
      });
    if (!started) return;
    await fleet.include(started.id);
    if (started.repeated && [...draft.unanswered].some((earlier) => earlier !== sent)) {
      draft.renewKey();
      throw new Error(
        `An earlier Start did begin ${labelOf(started.name, started.id)}, without your later edits. Start again for a second session that has them.`,
      );
    }
    draft.clear();
    closeModal();
    address.go({ open: started.id });
  }

  function edit(name: keyof StartForm, value: string | boolean): void {
    draft.form.value = { ...draft.form.peek(), [name]: value };
    setFaults({ ...faults, [name]: undefined });
  }

  const faultOf = (name: keyof StartForm) => ({
    "aria-invalid": faults[name] !== undefined,
    "aria-describedby": `${name}-fault`,
  });
  const bound = (name: TextField) => ({
    ...faultOf(name),
    name,
    value: form[name],
    onInput: ({ currentTarget }: { currentTarget: { value: string } }) =>
      edit(name, currentTarget.value),
  });
  const suggesting = (
    name: TextField,
    label: string,
    placeholder: string,
    options: readonly string[],
  ): VNode => (
    <Field name={name} faults={faults}>
      <label>
        {label}
        <input {...bound(name)} {...VERBATIM} placeholder={placeholder} list={`${name}-options`} />
      </label>
      <datalist id={`${name}-options`}>
        {[...new Set(options)].slice(0, SUGGESTIONS_MAX).map((option) => (
          <option key={option} value={option} />
        ))}
      </datalist>
    </Field>
  );

  return (
    <Modal title="New session">
      <form
        ref={element}
        class="start"
        onSubmit={(event) => {
          event.preventDefault();
          action.run(start);
        }}
        onKeyDown={({ key, ctrlKey, metaKey }) => {
          if (key === "Enter" && (ctrlKey || metaKey)) action.run(start);
        }}
      >
        <Field name="prompt" faults={faults} isWide>
          <label>
            Task
            <textarea
              {...bound("prompt")}
              rows={5}
              placeholder="What the agent is to do. For exec, a shell command."
            />
          </label>
        </Field>
        <Field name="name" faults={faults}>
          <label>
            Name
            <input
              {...bound("name")}
              maxLength={NAME_LENGTH_MAX}
              placeholder="Optional"
              autocomplete="off"
            />
          </label>
        </Field>
        {suggesting("agent", "Agent", "The default", [
          ...HOSTED_CLIS.map(({ kind }) => kind),
          "exec",
          ...used("agent").filter((agent) => agent !== "plan"),
        ])}
        {suggesting("cwd", "Folder", "~/my-project", used("cwd"))}
        {suggesting("host", "Host", "The gateway's", hosts ?? [])}
        <Field name="checks" faults={faults} isWide>
          <label>
            Checks that must pass before it is done, one on each line
            <textarea
              {...bound("checks")}
              {...VERBATIM}
              rows={2}
              placeholder={"cmd:npm test\ngit:pushed"}
            />
          </label>
        </Field>
        <Field name="worktree" faults={faults} isWide>
          <label class="option">
            <input
              type="checkbox"
              {...faultOf("worktree")}
              checked={form.worktree}
              onChange={({ currentTarget }) => edit("worktree", currentTarget.checked)}
            />
            Give it a git worktree and a branch of its own
          </label>
        </Field>
        <FormFooter action={action} verb="Start" tone="primary" />
      </form>
    </Modal>
  );
}

function requestOf(form: StartForm): { prompt: string; [option: string]: unknown } {
  const given = (name: TextField): string | undefined => form[name].trim() || undefined;
  return {
    prompt: form.prompt,
    name: given("name"),
    agent: given("agent"),
    cwd: given("cwd"),
    host: given("host"),
    checks: given("checks") && checksIn(form),
    worktree: form.worktree ? {} : undefined,
  };
}

interface FieldProps {
  readonly name: keyof StartForm;
  readonly faults: StartFaults;
  readonly isWide?: boolean;
  readonly children: ComponentChildren;
}

function Field({ name, faults, isWide, children }: FieldProps): VNode {
  return (
    <div class={isWide ? "field wide" : "field"}>
      {children}
      <div id={`${name}-fault`}>
        <Problem error={faults[name] ?? null} />
      </div>
    </div>
  );
}
