import type { JobsStatus } from "../../../index.js";
import { useLoad } from "../load.js";
import { Await, Badge, Card, Heading } from "../parts/layout.js";
import { Table } from "../parts/table.js";
import { interval, moment, NONE, t } from "../text.js";

const nodeName = ({ host, pid }: { host: string; pid: number }) => `${host} (${pid})`;

export function ClusterPage() {
  const loaded = useLoad<JobsStatus>("jobs");
  return (
    <>
      <Heading title={t("cluster")} />
      <Await loaded={loaded}>
        {({ controller, nodes, jobs, builtIn }) => (
          <>
            <Card title={t("nodes")}>
              <Table
                items={nodes}
                keyOf={({ id }) => id}
                empty={t("noNodes")}
                columns={[
                  {
                    title: t("node"),
                    kind: "lead",
                    cell: (node) => (
                      <>
                        <b>{nodeName(node)}</b> {node.id === controller && <Badge tone="good">{t("controller")}</Badge>}
                        <small class="line">{node.id}</small>
                      </>
                    ),
                  },
                  {
                    title: t("jobs"),
                    kind: "wide",
                    cell: (node) => node.jobs.join(", ") || NONE,
                  },
                  { title: t("started"), cell: ({ startedAt }) => <time>{moment(startedAt)}</time> },
                  { title: t("seen"), cell: ({ seenAt }) => <time>{moment(seenAt)}</time> },
                ]}
              />
            </Card>
            <Card title={t("jobs")}>
              <Table
                items={[...jobs, ...builtIn]}
                keyOf={({ name }) => name}
                empty={t("noJobs")}
                columns={[
                  {
                    title: t("job"),
                    kind: "lead",
                    cell: ({ name, running, lastError }) => (
                      <>
                        <b>{name}</b> {running && <Badge tone="good">{t("running")}</Badge>}
                        {lastError && <small class="line error">{lastError}</small>}
                      </>
                    ),
                  },
                  {
                    title: t("schedule"),
                    cell: ({ schedule, everyMs }) => (everyMs ? interval(everyMs) : <code>{schedule}</code>),
                  },
                  {
                    title: t("node"),
                    cell({ owner }) {
                      const node = nodes.find(({ id }) => id === owner);
                      return node ? nodeName(node) : <Badge tone="warn">{t("unassigned")}</Badge>;
                    },
                  },
                  { title: t("lastRun"), cell: ({ lastRunAt }) => <time>{moment(lastRunAt)}</time> },
                  { title: t("nextRun"), cell: ({ nextRunAt }) => <time>{moment(nextRunAt)}</time> },
                ]}
              />
            </Card>
          </>
        )}
      </Await>
    </>
  );
}
