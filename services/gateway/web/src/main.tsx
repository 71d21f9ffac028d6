import "./without-eval.ts";
import { render } from "preact";
import { App } from "./frame/app.tsx";
import { Page, PageContext } from "./page.ts";

render(
  <PageContext.Provider value={new Page()}>
    <App />
  </PageContext.Provider>,
  document.body,
);
