import { render } from "preact";
import { App } from "./app.tsx";
import "./styles/base.css";
import "./styles/frame.css";
import "./styles/lists.css";
import "./styles/timeline.css";
import "./styles/workers.css";
import "./styles/playground.css";

render(<App />, document.body);
