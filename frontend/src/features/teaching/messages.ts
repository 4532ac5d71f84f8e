import { defineMessages } from "@/i18n";
import { pluralize } from "@/i18n/format";

export const messages = defineMessages({
  en: {
    teaching: "Teach a model",
    teachingHint: "Add a class, or adapt a model to your grid, from about ten of your photos.",
    examples: "1. Mark examples",
    examplesHint:
      "Drawn boxes and confirmed findings are examples, and rejected findings are counter-examples. " +
      "Box every object of the class in a photo. Type a new name to create a class.",
    noExamples: "No examples yet.",
    noFlights: "Import a flight first. Its photos become the examples.",
    newFlight: "New flight",
    flight: "Flight",
    drawBoxes: "Draw boxes",
    reviewFindings: "Review findings",
    photos: "Photos",
    boxes: "Boxes",
    rejected: "Rejected",
    readiness: "Enough to start",
    enough: "Enough",
    morePhotos: (count: number) => `${pluralize(count, "more photo")} advised`,
    newClass: "New",

    training: "2. Train",
    trainingHint: "It runs on this computer and makes a new model. The old one stays as it is.",
    startTraining: "Start training",
    start: "Start",
    downloadAndStart: "Download and start",
    name: "Name",
    startModel: "Start from",
    minutes: "Time limit in minutes",
    minutesInvalid: "Enter a time limit from 1 to 600 minutes.",
    classes: "Classes to teach",
    classesHint:
      "Other classes stay as they are. Teaching a known class can cost accuracy elsewhere.",
    extraMissing: (packages: string) =>
      `Training needs software that is not installed: ${packages}. ` +
      "Run this command on the computer that runs linepatrol, then reload this page.",
    encoderDownload: (repository: string) =>
      `The first training downloads the image encoder ${repository} (88 MB) from huggingface.co, ` +
      "once. No photo leaves this computer.",
    encoderMissing:
      "LINEPATROL_ENCODER_DIRECTORY names a directory without model.safetensors. " +
      "Put the image encoder's file there, then reload this page.",
    comparing: (name: string) => `Comparison of ${name}`,
    seeResult: "See the result",

    models: "3. Check and switch",
    modelsHint: (name: string) => `New flights use ${name}. Existing flights keep their findings.`,
    noModels: "No taught model yet.",
    model: "Model",
    created: "Created",
    actions: "Actions",
    active: "In use",
    activate: "Use for new flights",
    switchBack: (name: string) => `Switch back to ${name}`,
    activated: (name: string) => `New flights now use ${name}.`,

    figures: "Figures",
    figuresHint:
      "Cross-validated on your examples: each photo is scored by a model that did not learn from " +
      "it or its tower. With few photos, the figures are rough.",
    taughtFrom: (name: string) => `Taught from ${name}`,
    accuracy: "Accuracy (AP50)",
    before: "Before",
    found: "Found",
    falseAlarms: "False alarms",
    tooFew: "Too few",
    tooFewHint:
      "A figure needs 10 boxes from 3 different towers or views, on photos that the starting " +
      "model has not learned the class from.",
    speedHint: "A taught model takes about two seconds of one core for each photo.",

    proposals: "Proposals",
    proposalsHint:
      "Accepted boxes become confirmed findings of the flight. " +
      "Decide every box of a photo, draw what is missing, and train again.",
    noProposals: "No proposals",
    noProposalsHint: "They come from the undecided photos of the flights that it was taught on.",
    noBoxes: "No box is proposed, but examples from this photo would help.",
    accept: "Accept",
    reject: "Reject",
    drawMissing: "Draw on this photo",
    allDecided: "All proposals are decided.",
    trainAgain: "Train again",

    comparison: "Comparison",
    compare: "Compare",
    oldModel: "Compare with",
    noComparison: "No comparison yet",
    noComparisonHint: "Both models run on up to 20 photos of a flight, which is not changed.",
    onlyOld: "Only old",
    onlyNew: "Only new",
    both: "Both",
    same: "Same",
    reviewedPhoto: "Reviewed, so the new model may have learned from this photo.",
    oldPanel: (name: string) => `Old: ${name}`,
    newPanel: (name: string) => `New: ${name}`,
    differences: "Differences",
  },
  zh: {
    teaching: "示教模型",
    teachingHint: "用十张左右自己的照片，为模型增加类型，或使其适应本地电网。",
    examples: "1. 标注样本",
    examplesHint:
      "手绘的标注框和已确认的检出是正样本，已排除的检出是负样本。" +
      "请框出照片中该类型的全部目标；输入新名称即可新建类型。",
    noExamples: "还没有样本。",
    noFlights: "请先导入一个架次，其照片将用作样本。",
    newFlight: "新建架次",
    flight: "架次",
    drawBoxes: "画框标注",
    reviewFindings: "复核检出",
    photos: "照片",
    boxes: "标注框",
    rejected: "负样本",
    readiness: "样本是否足够",
    enough: "已足够",
    morePhotos: (count) => `建议再标 ${count} 张`,
    newClass: "新类型",

    training: "2. 训练",
    trainingHint: "训练在本机进行并生成新模型，原模型保持不变。",
    startTraining: "开始训练",
    start: "开始",
    downloadAndStart: "下载并开始",
    name: "名称",
    startModel: "起始模型",
    minutes: "时间上限（分钟）",
    minutesInvalid: "请输入 1 至 600 分钟的时间上限。",
    classes: "要示教的类型",
    classesHint: "其他类型保持不变。示教已有类型可能降低其在其他电网上的准确率。",
    extraMissing: (packages) =>
      `训练所需的软件尚未安装：${packages}。请在运行 linepatrol 的电脑上执行以下命令，然后刷新本页。`,
    encoderDownload: (repository) =>
      `首次训练需从 huggingface.co 下载图像编码器 ${repository}（88 MB），仅需一次。照片不会离开本机。`,
    encoderMissing:
      "LINEPATROL_ENCODER_DIRECTORY 指向的目录中没有 model.safetensors。" +
      "请将图像编码器文件放入该目录，然后刷新本页。",
    comparing: (name) => `${name} 的对比`,
    seeResult: "查看结果",

    models: "3. 检验与切换",
    modelsHint: (name) => `新架次使用 ${name}，已有架次的检出不受影响。`,
    noModels: "还没有示教过的模型。",
    model: "模型",
    created: "生成时间",
    actions: "操作",
    active: "使用中",
    activate: "用于新架次",
    switchBack: (name) => `切回 ${name}`,
    activated: (name) => `新架次将使用 ${name}。`,

    figures: "指标",
    figuresHint:
      "指标由样本交叉验证得出：每张照片都由未学习过该照片及其杆塔的模型评分。照片较少时仅供参考。",
    taughtFrom: (name) => `基于 ${name}`,
    accuracy: "准确率（AP50）",
    before: "示教前",
    found: "检出",
    falseAlarms: "误报",
    tooFew: "样本太少",
    tooFewHint:
      "得出指标需要来自 3 个不同杆塔或视角的 10 个标注框，且起始模型未从这些照片学习过该类型。",
    speedHint: "示教后的模型处理每张照片约需单核两秒。",

    proposals: "建议标注",
    proposalsHint:
      "接受的框将成为该架次已确认的检出。请处理照片中的每个框，补画遗漏目标，再重新训练。",
    noProposals: "没有建议标注",
    noProposalsHint: "建议来自示教所用架次中尚未复核的照片。",
    noBoxes: "没有建议的框，但标注这张照片会有帮助。",
    accept: "接受",
    reject: "排除",
    drawMissing: "在此照片上画框",
    allDecided: "建议已全部处理。",
    trainAgain: "再次训练",

    comparison: "对比",
    compare: "开始对比",
    oldModel: "对比模型",
    noComparison: "还没有对比",
    noComparisonHint: "两个模型将各自检测某架次的至多 20 张照片，该架次不受影响。",
    onlyOld: "仅旧模型",
    onlyNew: "仅新模型",
    both: "两者都有",
    same: "相同",
    reviewedPhoto: "此照片已复核，新模型可能学习过它。",
    oldPanel: (name) => `旧：${name}`,
    newPanel: (name) => `新：${name}`,
    differences: "差异",
  },
});
