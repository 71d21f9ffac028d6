import { HOSTED_CLIS } from "@bestir/catalog";
import { NAME_LENGTH_MAX } from "@bestir/protocol";
import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { usePage } from "../page.ts";
import { useAction } from "../parts/hooks.ts";
import { FormFooter, Modal } from "../parts/modal.tsx";

const DRAFT = "new session";
const SUGGESTIONS_MAX = 20;

export function Start({ onClose }: { onClose: () => void }): VNode {
  const { address, api, drafts, fleet } = usePage();
  const action = useAction();
  // One key for as long as the form is open, so that sending it again after a timeout is safe.
  const key = useMemo(() => crypto.getRandomValues(new Uint32Array(4)).join("-"), []);
  const newestFirst = useMemo(() => fleet.sessions.peek().toReversed(), []);
  const used = (field: "agent" | "cwd" | "host"): string[] =>
    newestFirst.map((view) => view[field]);

  function onSubmit(event: SubmitEvent & { currentTarget: HTMLFormElement }): void {
    event.preventDefault();
    const form = new FormData(event.currentTarget);
    const text = (name: string): string | undefined =>
      String(form.get(name) ?? "").trim() || undefined;
    const options = Object.fromEntries(
      ["name", "agent", "cwd", "host"].map((name) => [name, text(name)]),
    );
    const checks = text("checks")?.split(/\s*\n\s*/);
    const worktree = form.has("worktree") ? {} : undefined;
    action.run(async () => {
      const { id } = await api.run({
        ...options,
        checks,
        worktree,
        prompt: String(form.get("prompt")),
        key,
      });
      await fleet.include(id);
      drafts.delete(DRAFT);
      onClose();
      address.go({ open: id });
    });
  }

  return (
    <Modal title="New session" onClose={onClose}>
      <form class="start" onSubmit={onSubmit}>
        <label class="wide">
          Task
          <textarea
            name="prompt"
            rows={5}
            required
            placeholder="What the agent is to do. For exec, a shell command."
            defaultValue={drafts.get(DRAFT)}
            onInput={({ currentTarget }) => drafts.set(DRAFT, currentTarget.value)}
            onKeyDown={({ key, ctrlKey, metaKey, currentTarget }) => {
              if (key === "Enter" && (ctrlKey || metaKey)) currentTarget.form?.requestSubmit();
            }}
          />
        </label>
        <label>
          Name
          <input
            name="name"
            maxLength={NAME_LENGTH_MAX}
            placeholder="Optional"
            autocomplete="off"
          />
        </label>
        <Suggesting
          label="Agent"
          name="agent"
          placeholder="The default"
          options={[...HOSTED_CLIS.map(({ kind }) => kind), "exec", ...used("agent")]}
        />
        <Suggesting
          label="Folder"
          name="cwd"
          placeholder="~/my-project"
          required
          options={used("cwd")}
        />
        <Suggesting label="Host" name="host" placeholder="The gateway's" options={used("host")} />
        <label class="wide">
          Checks that must pass before it is done, one on each line
          <textarea
            name="checks"
            rows={2}
            placeholder={"cmd:npm test\ngit:pushed"}
            autocapitalize="off"
            spellcheck={false}
          />
        </label>
        <label class="option wide">
          <input type="checkbox" name="worktree" /> Give it a git worktree and a branch of its own
        </label>
        <FormFooter action={action} verb="Start" tone="primary" onCancel={onClose} />
      </form>
    </Modal>
  );
}

interface SuggestingProps {
  readonly label: string;
  readonly name: string;
  readonly placeholder: string;
  readonly required?: boolean;
  readonly options: readonly string[];
}

function Suggesting({ label, options, ...field }: SuggestingProps): VNode {
  const list = `${field.name}-options`;
  return (
    <label>
      {label}
      <input {...field} list={list} autocomplete="off" autocapitalize="off" spellcheck={false} />
      <datalist id={list}>
        {[...new Set(options)].slice(0, SUGGESTIONS_MAX).map((option) => (
          <option key={option} value={option} />
        ))}
      </datalist>
    </label>
  );
}
