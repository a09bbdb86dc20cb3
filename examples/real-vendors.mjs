// One check with your own keys. Copy .env.example to .env, fill it in, and run:
//   node --env-file=.env examples/real-vendors.mjs NAME ID_NUMBER
// The vendor bills this call.
import { alibabaIdentity, createVerifier, tencentIdentity } from "verimux";

const { env } = process;
const providers = {};
if (env.TENCENT_SECRET_ID) {
  providers.tencent = tencentIdentity({
    secretId: env.TENCENT_SECRET_ID,
    secretKey: env.TENCENT_SECRET_KEY,
    endpoint: env.TENCENT_ENDPOINT,
  });
}
if (env.ALIBABA_ACCESS_KEY_ID) {
  providers.alibaba = alibabaIdentity({
    accessKeyId: env.ALIBABA_ACCESS_KEY_ID,
    accessKeySecret: env.ALIBABA_ACCESS_KEY_SECRET,
    endpoint: env.ALIBABA_ENDPOINT,
  });
}
if (Object.keys(providers).length === 0) {
  console.error("No vendor keys are set. See .env.example.");
  process.exit(2);
}

const verifier = await createVerifier({ providers });
try {
  const weights = Object.keys(providers).map((name) => `${name}:1`);
  await verifier.sources.set("trial", { weights: weights.join(), dailyLimit: 10 });
  const [name, idNumber] = process.argv.slice(2);
  const { outcome, provider } = await verifier.verify({ source: "trial", product: "id_2", name, idNumber });
  console.log(`${outcome}, by ${provider}`);
} catch (error) {
  console.error(`${error.code}: ${error.message}`);
  process.exitCode = 1;
} finally {
  await verifier.close();
}
