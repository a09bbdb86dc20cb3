import { useLayoutEffect, useRef } from "preact/hooks";
import type { Children } from "./layout.js";

interface ModalProps extends Children {
  kind: "drawer" | "prompt";
  label: string;
  onCancel?(): void;
}

/** A dialog that is open for as long as it is drawn, and then gives the focus back. */
export function Modal({ kind, label, onCancel, children }: ModalProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const element = dialog.current;
    const opener = document.activeElement as HTMLElement | null;
    element?.showModal();
    element?.querySelector<HTMLElement>("input:not([type=checkbox])")?.focus();
    return () => {
      element?.close();
      opener?.focus();
    };
  }, []);
  function cancel(event: Event) {
    event.preventDefault();
    onCancel?.();
  }
  // A browser closes a dialog at the second Escape, whatever the page says.
  const reopen = () => dialog.current?.isConnected && dialog.current.showModal();
  return (
    <dialog ref={dialog} class={kind} aria-label={label} onCancel={cancel} onClose={reopen}>
      {children}
    </dialog>
  );
}
